//! TypeScript to JavaScript, keeping track of which line became which.

use std::sync::Arc;

use parking_lot::Mutex;
use swc_common::errors::{DiagnosticBuilder, Emitter, HANDLER, Handler};
use swc_common::sync::Lrc;
use swc_common::{GLOBALS, Globals, Span};
use swc_sourcemap::SourceMap;
use swc_ts_fast_strip::{ErrorCode, Mode, Options, TransformOutput, operate};

const MOST_BYTES: usize = 256 << 10;
/// With the limit on size, this keeps the parser's recursion within the worker's stack.
const DEEPEST: usize = 2000;

pub struct JavaScript {
    pub code: String,
    /// Present when lines have moved.
    pub map: Option<SourceMap>,
}

pub struct SyntaxError {
    pub message: String,
    pub line: Option<usize>,
}

pub fn to_javascript(source: &str, is_module: bool) -> Result<JavaScript, SyntaxError> {
    let refuse = |message: String| Err(SyntaxError { message, line: None });
    if source.len() > MOST_BYTES {
        return refuse(format!("the source is longer than {} KB; split it up", MOST_BYTES >> 10));
    }
    if nesting(source) > DEEPEST {
        return refuse(format!("brackets nest more than {DEEPEST} deep"));
    }
    // Blanking out types moves nothing. Only enums, namespaces and parameter properties need new code.
    let output = match convert(source, is_module, Mode::StripOnly) {
        Err((ErrorCode::UnsupportedSyntax, _)) => convert(source, is_module, Mode::Transform),
        stripped => stripped,
    };
    let output = output.map_err(|(_, error)| error)?;
    Ok(JavaScript { code: output.code, map: output.map.and_then(|map| SourceMap::from_slice(map.as_bytes()).ok()) })
}

fn nesting(source: &str) -> usize {
    let depths = source.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn convert(source: &str, is_module: bool, mode: Mode) -> Result<TransformOutput, (ErrorCode, SyntaxError)> {
    let files = Lrc::<swc_common::SourceMap>::default();
    let first = FirstDiagnostic::default();
    let handler = Handler::with_emitter(false, false, Box::new(first.clone()));
    let options = Options { module: Some(is_module), mode, source_map: true, ..Options::default() };
    let output = GLOBALS.set(&Globals::new(), || HANDLER.set(&handler, || operate(&files, &handler, source.to_owned(), options)));
    output.map_err(|error| {
        let (message, span) = first.0.lock().take().unwrap_or((error.message, None));
        let line = span.and_then(|span| files.try_lookup_char_pos(span.lo).ok()).map(|place| place.line);
        (error.code, SyntaxError { message, line })
    })
}

type Diagnostic = (String, Option<Span>);

#[derive(Default, Clone)]
struct FirstDiagnostic(Arc<Mutex<Option<Diagnostic>>>);

impl Emitter for FirstDiagnostic {
    fn emit(&mut self, diagnostic: &mut DiagnosticBuilder<'_>) {
        self.0.lock().get_or_insert_with(|| (diagnostic.message(), diagnostic.span.primary_span()));
    }
}

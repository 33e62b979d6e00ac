//! A program that ends in an expression, such as `main()`, means its value.

use swc_common::{FileName, SourceMap, Spanned};
use swc_ecma_ast::{EsVersion, Expr, Stmt};
use swc_ecma_parser::{Syntax, parse_file_as_script};

/// The parameter of a program's function to which that value is given.
pub const RECEIVER: &str = "$last";

/// `function` is JavaScript: one function in brackets. No line moves.
pub fn hand_over(mut function: String) -> String {
    if let Some((start, end)) = find(&function) {
        function.insert_str(end, "))");
        function.insert_str(start, &format!("{RECEIVER}(("));
    }
    function
}

fn find(function: &str) -> Option<(usize, usize)> {
    let file = SourceMap::default().new_source_file(FileName::Anon.into(), function.to_owned());
    let script = parse_file_as_script(&file, Syntax::default(), EsVersion::latest(), None, &mut Vec::new()).ok()?;
    let Stmt::Expr(wrapper) = script.body.last()? else { return None };
    let Expr::Fn(wrapper) = wrapper.expr.unwrap_parens() else { return None };
    // A function may be declared below its call.
    let is_idle = |statement: &&Stmt| matches!(statement, Stmt::Empty(_) | Stmt::Decl(swc_ecma_ast::Decl::Fn(_)));
    let Stmt::Expr(last) = wrapper.function.body.as_ref()?.stmts.iter().rfind(|statement| !is_idle(statement))? else {
        return None;
    };
    let span = (!matches!(*last.expr, Expr::Assign(_) | Expr::Update(_))).then(|| last.expr.span())?;
    Some(((span.lo - file.start_pos).0 as usize, (span.hi - file.start_pos).0 as usize))
}

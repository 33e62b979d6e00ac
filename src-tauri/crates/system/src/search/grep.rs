//! Searching contents on every core, in an order that does not depend on which thread was first.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_contracts::search::{FileHits, Found, GrepQuery, HitLine, SearchError};

use super::walk::Tree;
use crate::files::pinned::{self, Access};

/// The longest line that is searched; each thread may hold one.
const LINE_LIMIT: usize = 64 << 20;

pub fn grep(tree: &Tree, query: &GrepQuery, limit: usize, cancel: &CancellationToken) -> Result<Found<FileHits>, SearchError> {
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(query.ignore_case)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&query.regex)
        .map_err(|error| SearchError::Regex(error.to_string()))?;
    let mut searcher = SearcherBuilder::new();
    searcher.before_context(query.context).after_context(query.context).heap_limit(Some(LINE_LIMIT));
    // A file that was asked for by name is searched even if it is binary.
    searcher.binary_detection(if tree.is_one_file() { BinaryDetection::convert(0) } else { BinaryDetection::quit(0) });
    let first = Mutex::new(First { limit, ..First::default() });
    let unreadable = tree.walk(cancel, || {
        let (mut searcher, matcher, first) = (searcher.build(), matcher.clone(), &first);
        move |entry: &ignore::DirEntry| {
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                return Ok(());
            }
            let mut hits = Hits { matcher: &matcher, limit, line_bytes: query.line_bytes, lines: Vec::new(), count: 0 };
            let file = pinned::open(entry.path(), Access::Read)?;
            let searched = searcher.search_reader(&matcher, Cancellable(file, cancel), &mut hits);
            if hits.count > 0 {
                first.lock().add(entry.path().to_owned(), hits.lines, hits.count);
            }
            searched
        }
    });
    let First { files, total, .. } = first.into_inner();
    let mut room = limit;
    let items = files.into_iter().map(|(path, (mut lines, count))| {
        if count > room {
            let last = lines.iter().filter(|line| line.is_match).take(room).last().map_or(0, |line| line.number);
            let shown = |line: &&HitLine| line.number <= last || (!line.is_match && line.number <= last + query.context as u64);
            lines.truncate(lines.iter().take_while(shown).count());
        }
        room = room.saturating_sub(count);
        FileHits { path: tree.name_of(&path), lines }
    });
    Ok(Found { items: items.collect(), total, unreadable })
}

/// The files that hold the first `limit` matches in the order of their paths, with how many each has.
#[derive(Default)]
struct First {
    files: BTreeMap<PathBuf, (Vec<HitLine>, usize)>,
    limit: usize,
    kept: usize,
    total: usize,
}

impl First {
    fn add(&mut self, path: PathBuf, lines: Vec<HitLine>, count: usize) {
        self.files.insert(path, (lines, count));
        self.kept += count;
        self.total += count;
        while let Some(last) = self.files.last_entry().filter(|last| self.kept - last.get().1 >= self.limit) {
            self.kept -= last.remove().1;
        }
    }
}

struct Hits<'a> {
    matcher: &'a RegexMatcher,
    limit: usize,
    line_bytes: usize,
    lines: Vec<HitLine>,
    count: usize,
}

impl Hits<'_> {
    fn keep(&mut self, number: Option<u64>, line: &[u8], is_match: bool) {
        if self.count > self.limit {
            return;
        }
        let line = line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line));
        let text =
            if line.len() > self.line_bytes { self.around_match(line) } else { String::from_utf8_lossy(line).into_owned() };
        self.lines.push(HitLine { number: number.unwrap_or(0), text, is_match });
    }

    fn around_match(&self, line: &[u8]) -> String {
        let at = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let is_inside_character = |at: &usize| line.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
        let boundary = |at: usize| (at..at + 4).find(|at| !is_inside_character(at)).unwrap_or(at).min(line.len());
        let start = boundary(at.saturating_sub(self.line_bytes / 4));
        let end = boundary(start + self.line_bytes);
        let dots = |cut: bool| if cut { "…" } else { "" };
        format!("{}{}{}", dots(start > 0), String::from_utf8_lossy(&line[start..end]), dots(end < line.len()))
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        self.keep(found.line_number(), found.bytes(), true);
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        self.keep(near.line_number(), near.bytes(), false);
        Ok(true)
    }
}

/// Lets a search stop in the middle of a huge file.
struct Cancellable<'a>(std::fs::File, &'a CancellationToken);

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        if read >= 32 << 10 && self.1.is_cancelled() { Err(io::Error::other("the search was stopped")) } else { Ok(read) }
    }
}

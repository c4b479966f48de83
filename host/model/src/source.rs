//! Files that users write, and places in them.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Diagnostic;

/// The text of a file, under the name that messages show.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    /// The number of the first line: 1, except in an excerpt.
    pub first_line: usize,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), first_line: 1, line_starts: OnceLock::new() })
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark. Line ends become `\n`, so that a checkout on
    /// Windows plans the same heredocs.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let file = Self::new(name, text.replace("\r\n", "\n"));
        match file.text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
            None => Ok(file),
            Some(offset) => Err(Diagnostic::error(format!("{name} is not UTF-8 text"))
                .at(Place::new(&file, offset..offset))
                .with_help("Save the file as UTF-8.")),
        }
    }

    fn line_starts(&self) -> &[usize] {
        let after_newlines = || self.text.match_indices('\n').map(|(offset, _)| offset + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_newlines()).collect())
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= offset) - 1
    }

    /// The line and column of a byte offset, both from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let index = self.line_index(offset);
        (self.first_line + index, self.text[self.line_starts()[index]..offset].chars().count() + 1)
    }
}

/// A stretch of a file. The span is in bytes and lies on character boundaries.
#[derive(Clone)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub span: Range<usize>,
}

impl Place {
    pub fn new(file: &Arc<SourceFile>, span: Range<usize>) -> Self {
        let end = file.text.ceil_char_boundary(span.end);
        Place { file: file.clone(), span: file.text.floor_char_boundary(span.start).min(end)..end }
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.span.clone()]
    }

    /// The same place in a copy of only its own lines, passed through `mask`, which must keep lengths.
    pub fn excerpt(&self, mask: impl FnOnce(&str) -> String) -> Place {
        let file = &self.file;
        let first = file.line_index(self.span.start);
        let start = file.line_starts()[first];
        let end =
            file.line_starts().get(file.line_index(self.span.end) + 1).copied().unwrap_or(file.text.len());
        let excerpt = SourceFile {
            name: file.name.clone(),
            text: mask(&file.text[start..end]),
            first_line: file.first_line + first,
            line_starts: OnceLock::new(),
        };
        Place::new(&Arc::new(excerpt), self.span.start - start..self.span.end - start)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.file.position(self.span.start);
        write!(f, "{}:{line}:{column}", self.file.name)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_read_the_same_however_they_were_saved() {
        let utf16: Vec<u8> = "\u{feff}é = 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é = 1\n".as_bytes(), "\u{feff}é = 1\r\n".as_bytes(), &utf16] {
            assert_eq!(SourceFile::decode("f", bytes).unwrap().text, "é = 1\n");
        }
        let error = SourceFile::decode("f", b"a = 1\nb = \"\xe9\"").unwrap_err();
        assert_eq!(error.place.as_ref().unwrap().to_string(), "f:2:6");
    }

    #[test]
    fn an_excerpt_keeps_its_line_number() {
        let excerpt = Place::new(&SourceFile::new("f", "one\ntwo three\nfour"), 8..13).excerpt(str::to_owned);
        assert_eq!((excerpt.to_string().as_str(), excerpt.text()), ("f:2:5", "three"));
        assert_eq!(excerpt.file.text, "two three\n");
    }
}

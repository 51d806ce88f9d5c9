//! Opens those of clang's `@FILE` arguments that cannot be passed on as they are.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Replaces a file by its words if one of them `is_ours`, or if it is a pipe, which clang could not read twice.
pub fn expand(words: Vec<OsString>, is_ours: fn(&OsStr) -> bool) -> Vec<OsString> {
    expand_within(words, is_ours, &mut Vec::new())
}

fn expand_within(words: Vec<OsString>, is_ours: fn(&OsStr) -> bool, open: &mut Vec<PathBuf>) -> Vec<OsString> {
    let mut expanded = Vec::new();
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
        // clang reports a file that is missing or includes itself.
        let path = path.filter(|path| open.iter().all(|outer| outer != path));
        let Some((path, Ok(text))) = path.map(|path| (path, std::fs::read(path))) else {
            expanded.push(word);
            continue;
        };
        let written = split(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text));
        open.push(path.into());
        let inner = expand_within(written.clone(), is_ours, open);
        open.pop();
        if inner != written || inner.iter().any(|word| is_ours(word)) || !path.is_file() {
            expanded.extend(inner);
        } else {
            expanded.push(word);
        }
    }
    expanded
}

/// By LLVM's rules for GNU command lines, where a backslash escapes inside either kind of quote too.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => quote = Some(byte),
            (b' ' | b'\t' | b'\r' | b'\n', None) => words.push(std::mem::take(&mut word)),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}

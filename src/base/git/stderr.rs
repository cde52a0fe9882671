//! Finds, in all that git writes to stderr, the line worth quoting.

use std::io::{BufRead, Read};

use crate::base::text::excerpt;

const MAX_LINE_BYTES: u64 = 4096;

/// Reads to the end, and gives why a push was rejected, else the first `fatal:` line, else the first `error:` line, else the last line.
pub(super) fn reason(mut stderr: impl BufRead) -> Option<String> {
    let (mut remote, mut rejected, mut fatal, mut error, mut last) = (None, None, None, None, None);
    while let Some(line) = next_line(&mut stderr) {
        if let Some(reason) = line.strip_prefix("fatal: ") {
            fatal.get_or_insert_with(|| reason.to_owned());
        } else if let Some(reason) = line.strip_prefix("error: ") {
            error.get_or_insert_with(|| reason.to_owned());
        } else if let Some(said) = line.strip_prefix("remote: ") {
            remote.get_or_insert_with(|| said.to_owned());
        } else if line.starts_with("! [") {
            rejected = line.split_once(" (").map(|(_, why)| why.trim_end_matches(')').to_owned());
        } else if !line.is_empty() {
            last = Some(line);
        }
    }
    let rejected = rejected.map(|why| remote.iter().fold(why, |why, said| format!("{why}: {said}")));
    rejected.or(fatal).or(error).or(remote).or(last).map(|line| excerpt(&line))
}

/// The start of the next line, without the user and password of any URL in it.
fn next_line(stderr: &mut impl BufRead) -> Option<String> {
    let mut bytes = Vec::new();
    stderr.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).ok().filter(|count| *count > 0)?;
    let is_cut = !bytes.ends_with(b"\n") && stderr.skip_until(b'\n').ok()? > 0;
    let line = String::from_utf8_lossy(&bytes);
    let line = line.trim();
    // A password may itself hold a `/`, a space or an `@`, so everything up to the last `@` goes.
    Some(match line.split_once("://").map(|(before, rest)| (before, rest.rsplit_once('@'))) {
        Some((before, _)) if is_cut => format!("{before}://…"),
        Some((before, Some((_, host)))) => format!("{before}://…@{host}"),
        _ => line.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_found_among_other_lines() {
        let noise = "trace: run\n".repeat(100_000);
        let said = |lines: &str| reason(format!("{noise}{lines}{noise}").as_bytes()).unwrap();
        assert_eq!(said("error: a\nfatal: b\nfatal: c\n"), "b");
        assert_eq!(said("error: a\n"), "a");
        assert_eq!(reason(&b"\n"[..]), None);
    }

    #[test]
    fn no_password_is_quoted() {
        let said = |password: &str| reason(format!("fatal: no 'https://me:{password}@host/a'\n").as_bytes()).unwrap();
        for password in ["word", "a@b", "a/b c", "a://b"] {
            assert_eq!(said(password), "no 'https://…@host/a'");
        }
        assert_eq!(said(&"a@".repeat(5000)), "no 'https://…");
    }
}

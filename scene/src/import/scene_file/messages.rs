//! Says where in a scene file a mistake is, and what was probably meant.

use anyhow::anyhow;

use crate::import::scanner::quoted;

/// As in "line 3, column 7".
pub fn location(text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    format!("line {}, column {column}", before.matches('\n').count() + 1)
}

/// The name that is most like `wrong`.
pub fn nearest<'a>(wrong: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wrong: String = wrong.to_lowercase().chars().take(100).collect();
    let likeness = |name: &&str| strsim::jaro_winkler(&wrong, name).to_bits();
    names.max_by_key(likeness)
}

pub fn explain(text: &str, error: &toml::de::Error) -> anyhow::Error {
    let offset = error.span().map_or(0, |span| span.start);
    let message = error.message().trim();
    // Serde writes: unknown field `a`, expected one of `b`, `c`.
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")];
    let unknown = unknown.into_iter().find_map(|(start, what)| {
        let (wrong, expected) = message.strip_prefix(start)?.rsplit_once("`, expected")?;
        let right = nearest(wrong, expected.split('`').skip(1).step_by(2))?;
        Some(format!("unknown {what} {}; did you mean \"{right}\"?", quoted(wrong)))
    });
    let before = &text[..text.floor_char_boundary(offset)];
    let line = text[before.rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or("");
    let hint = if unknown.is_some() {
        ""
    } else if line.contains('\\') {
        "; write a Windows path with / or in 'single quotes'"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; use straight quotes"
    } else if line.contains('\u{a0}') {
        "; the line has a no-break space, so type its spaces again"
    } else if line.starts_with('[') && message.contains("expected a sequence") {
        "; there can be several of these, so write its name in [[double brackets]]"
    } else {
        ""
    };
    let message = unknown.unwrap_or_else(|| {
        let plain =
            message.replace("expected f64", "expected a number").replace(char::is_control, " ");
        ["usize", "u64", "u32"]
            .iter()
            .fold(plain, |text, name| text.replace(name, "a whole number"))
    });
    anyhow!("{}: {message}{hint}", location(text, offset))
}

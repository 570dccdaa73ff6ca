//! The Python literals that make up the header of a `.npy` file.

use std::fmt;

/// Deeper than any record, and shallow enough for the stack.
const MOST_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// A string, with its quotes and escapes as they were written.
    Text(String),
    /// A number, `True` or `False`.
    Word(String),
    Tuple(Vec<Literal>),
    List(Vec<Literal>),
    /// Keys and values in turn.
    Dict(Vec<Literal>),
}

impl Literal {
    /// A string that needs no escapes.
    pub fn text(text: &str) -> Self {
        Self::Text(format!("'{text}'"))
    }

    pub fn parse(mut text: &str) -> Option<Self> {
        Self::take(&mut text, 0).filter(|_| text.trim().is_empty())
    }

    fn take(rest: &mut &str, depth: usize) -> Option<Self> {
        let text = rest.trim_start();
        let (close, group): (_, fn(_) -> _) = match text.chars().next()? {
            _ if depth == MOST_DEPTH => return None,
            '(' => (')', Self::Tuple),
            '[' => (']', Self::List),
            '{' => ('}', Self::Dict),
            _ => return Self::take_atom(rest),
        };
        *rest = &text[1..];
        let mut items = Vec::new();
        loop {
            if let Some(after) = rest.trim_start().strip_prefix(close) {
                *rest = after;
                return Some(group(items));
            }
            items.push(Self::take(rest, depth + 1)?);
            *rest = rest.trim_start().strip_prefix([',', ':']).unwrap_or(rest);
        }
    }

    fn take_atom(rest: &mut &str) -> Option<Self> {
        let text = rest.trim_start();
        // Python 2 marks Unicode strings with `u`, and long integers with `L`.
        let text = text.strip_prefix('u').unwrap_or(text);
        let Some(quote @ ('\'' | '"')) = text.chars().next() else {
            let (word, after) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric())?);
            *rest = after;
            return (!word.is_empty()).then(|| Self::Word(word.trim_end_matches('L').to_owned()));
        };
        let mut escaped = false;
        let (end, _) = text.char_indices().skip(1).find(|&(_, c)| {
            let closes = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        })?;
        *rest = &text[end + 1..];
        Some(Self::Text(text[..=end].to_owned()))
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(quoted) => Some(&quoted[1..quoted.len() - 1]),
            _ => None,
        }
    }

    /// The numbers of a tuple, or one that stands alone.
    pub fn as_sizes(&self) -> Option<Vec<usize>> {
        let size = |item: &Self| if let Self::Word(word) = item { word.parse().ok() } else { None };
        match self {
            Self::Tuple(items) => items.iter().map(size).collect(),
            _ => Some(vec![size(self)?]),
        }
    }

    /// The value that a dictionary has for `key`.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Dict(items) = self else { return None };
        items
            .as_chunks()
            .0
            .iter()
            .find(|[name, _]| name.as_text() == Some(key))
            .map(|[_, value]| value)
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |items: &[Self], between| {
            items.iter().map(Self::to_string).collect::<Vec<_>>().join(between)
        };
        match self {
            Self::Text(text) | Self::Word(text) => f.write_str(text),
            Self::Tuple(items) if items.len() == 1 => write!(f, "({},)", items[0]),
            Self::Tuple(items) => write!(f, "({})", list(items, ", ")),
            Self::List(items) => write!(f, "[{}]", list(items, ", ")),
            Self::Dict(items) => {
                let entries: String =
                    items.chunks(2).map(|entry| list(entry, ": ") + ", ").collect();
                write!(f, "{{{entries}}}")
            }
        }
    }
}

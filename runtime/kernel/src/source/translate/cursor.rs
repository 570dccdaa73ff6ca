//! Reads the tokens of one line of LLVM IR.

use super::Result;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$-+".contains(c)
}

impl<'a> Cursor<'a> {
    /// The next token: a word or a quoted string, with its sigil, or one mark. Empty at the end.
    pub fn peek(&self) -> &'a str {
        let text = self.0.trim_start();
        let sigil = usize::from(text.starts_with(['%', '@', '!', '#']) || text.starts_with("c\""));
        let rest = &text[sigil..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map_or(rest.len(), |end| end + 2),
            None => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
        };
        let mark = text.chars().next().map_or(0, char::len_utf8);
        &text[..(sigil + length).max(mark)]
    }

    pub fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.0 = &self.0.trim_start()[token.len()..];
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.next();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match self.next() {
            found if found == token => Ok(()),
            found => Err(format!("`{found}` stands where `{token}` should")),
        }
    }

    pub fn number(&mut self) -> Result<u64> {
        let token = self.next();
        token.parse().map_err(|_| format!("`{token}` stands where a number should"))
    }

    /// Skips the rest of a group whose `(` has been read.
    pub fn skip_group(&mut self) {
        let mut depth = 1;
        while depth > 0 {
            match self.next() {
                "(" => depth += 1,
                ")" => depth -= 1,
                "" => return,
                _ => {}
            }
        }
    }

    /// Skips keywords and attributes, up to a mark, a name or a word that `stops`.
    pub fn skip_words(&mut self, stops: impl Fn(&str) -> bool) {
        loop {
            let word = self.peek();
            if !word.starts_with(|c: char| c.is_ascii_alphabetic())
                || word.ends_with('"')
                || stops(word)
            {
                return;
            }
            self.next();
            if self.0.starts_with('(') {
                self.next();
                self.skip_group();
            } else if word == "align" {
                self.next();
            }
        }
    }

    /// A cursor just after the next `token`.
    pub fn after(mut self, token: &str) -> Option<Self> {
        let found = self.tokens().any(|found| found == token);
        found.then_some(self)
    }

    pub fn tokens(&mut self) -> impl Iterator<Item = &'a str> {
        std::iter::from_fn(|| Some(self.next()).filter(|token| !token.is_empty()))
    }
}

/// The bytes that a name or a string stands for, without its sigil.
pub(super) fn unescape(token: &str) -> Vec<u8> {
    let mut rest = token.get(1..).unwrap_or_default().trim_matches('"').as_bytes();
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return bytes,
            [b'\\', b'\\', after @ ..] => (b'\\', after),
            [b'\\', high, low, after @ ..] => (digit(*high) << 4 | digit(*low), after),
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

/// The text that a name or a string stands for.
pub(super) fn text(token: &str) -> String {
    String::from_utf8_lossy(&unescape(token)).into_owned()
}

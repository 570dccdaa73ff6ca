//! The rules of the specification, read from its pages.

use std::sync::LazyLock;

macro_rules! pages {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("spec/", $name), include_str!(concat!("../spec/", $name)))),*]
    };
}

const PAGES: &[(&str, &str)] = pages![
    "README.md",
    "abi.md",
    "calls.md",
    "commands.md",
    "kernels.md",
    "models.md",
    "shaders.md",
    "splitters.md",
    "usage.md",
];

static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| PAGES.iter().flat_map(|&(page, text)| rules_of(page, text)).collect());

/// One rule of the specification.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Such as `dispatch.waits`.
    pub id: &'static str,
    /// The page that states it.
    pub page: &'static str,
    /// What it says.
    pub text: String,
}

impl Rule {
    pub(crate) fn find(id: &str) -> Option<&'static Self> {
        RULES.iter().find(|rule| rule.id == id)
    }
}

/// A rule is a list item that opens with its id in bold.
fn rules_of(page: &'static str, text: &'static str) -> impl Iterator<Item = Rule> {
    text.split("\n- **").skip(1).filter_map(move |item| {
        let (id, rest) = item.split_once("**")?;
        let mut lines = rest.lines();
        let first = lines.next()?;
        let lines = [first].into_iter().chain(lines.take_while(|line| line.starts_with(' ')));
        Some(Rule { id, page, text: lines.map(str::trim).collect::<Vec<_>>().join(" ") })
    })
}

#[cfg(test)]
mod checks {
    use std::collections::BTreeSet;

    use super::{PAGES, RULES, Rule, rules_of};
    use crate::tests;

    #[test]
    fn every_rule_has_a_test() {
        let cited: BTreeSet<_> = tests::all().flat_map(|test| test.rules).collect();
        let untested: Vec<_> =
            RULES.iter().map(|rule| rule.id).filter(|id| !cited.contains(id)).collect();
        assert!(untested.is_empty(), "no test cites {untested:?}");
    }

    #[test]
    fn every_test_cites_rules_that_exist() {
        let mut names = BTreeSet::new();
        for test in tests::all() {
            assert!(names.insert(test.name()), "{} is listed twice", test.name());
            assert!(!test.rules.is_empty(), "{} cites no rule", test.name());
            for id in test.rules {
                assert!(Rule::find(id).is_some(), "{} cites {id}, which is no rule", test.name());
            }
        }
    }

    #[test]
    fn ids_are_unique_and_well_formed() {
        let mut ids = BTreeSet::new();
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_');
        for Rule { id, page, text } in RULES.iter() {
            assert!(id.contains('.') && id.bytes().all(allowed), "{id:?} in {page} is no id");
            assert!(ids.insert(id), "{id} is stated twice");
            assert!(!text.is_empty(), "{id} says nothing");
        }
    }

    #[test]
    fn every_rule_that_a_page_cites_exists() {
        let families: BTreeSet<_> =
            RULES.iter().flat_map(|rule| rule.id.split('.').next()).collect();
        for (page, text) in PAGES {
            for id in text.split('`').skip(1).step_by(2) {
                let is_id = id.split_once('.').is_some_and(|(family, _)| families.contains(family));
                assert!(!is_id || Rule::find(id).is_some(), "{page} cites {id}, which is no rule");
            }
        }
    }

    #[test]
    fn every_page_is_read_and_linked() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("spec");
        let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        for file in files.map(|file| file.display().to_string()).filter(|f| f.ends_with(".md")) {
            assert!(PAGES.iter().any(|(page, _)| *page == format!("spec/{file}")), "{file}");
            assert!(file == "README.md" || PAGES[0].1.contains(&format!("]({file})")), "{file}");
        }
    }

    #[test]
    fn a_rule_ends_with_its_list_item() {
        let rules = rules_of("p", "# Title\n- **a.b** One\n  two.\n- Three.\n\n- **c.d** Four.\n");
        let rules: Vec<_> = rules.map(|rule| format!("{}: {}", rule.id, rule.text)).collect();
        assert_eq!(rules, ["a.b: One two.", "c.d: Four."]);
    }
}

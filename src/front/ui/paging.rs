//! One page of a long list.

use std::ops::Range;

use askama::Template;

use super::fields::Fields;

const PAGE_ITEMS: usize = 50;

#[derive(Template)]
#[template(path = "paging.html")]
pub(super) struct Paging<'a> {
    fields: &'a Fields,
    start: usize,
    pub(super) total: usize,
}

impl<'a> Paging<'a> {
    /// The page that the query asks for, or else the first.
    pub(super) fn of(fields: &'a Fields, total: usize) -> Self {
        Self { fields, start: fields.text("start").parse().ok().filter(|start| *start < total).unwrap_or(0), total }
    }

    /// The page that has this item.
    pub(super) fn holding(self, index: usize) -> Self {
        Self { start: index - index % PAGE_ITEMS, ..self }
    }

    pub(super) fn range(&self) -> Range<usize> {
        self.start..self.total.min(self.start.saturating_add(PAGE_ITEMS))
    }

    fn link(&self, index: usize) -> String {
        self.fields.starting_at(index - index % PAGE_ITEMS)
    }
}

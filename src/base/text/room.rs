//! Fitting things into a number of bytes.

/// The bytes that are left.
#[derive(Clone, Copy)]
pub(crate) struct Room(pub(crate) usize);

impl Room {
    /// Takes all of these bytes, or none.
    pub(crate) fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }

    /// The fullest form that fits, where `form` is given the most bytes that each of its texts may have. Escapes can swell a
    /// text, so that limit is halved until the `cost` is low enough.
    pub(crate) fn fit<T>(self, form: impl Fn(usize) -> T, cost: impl Fn(&T) -> usize) -> Option<T> {
        let limits = std::iter::successors(Some(self.0), |limit| (*limit > 0).then_some(limit / 2));
        limits.map(form).find(|form| cost(form) <= self.0)
    }
}

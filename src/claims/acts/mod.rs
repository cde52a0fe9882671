//! What writes claims. Anyone can `propose`. A `reviewer` can `review`, `amend`, `retire` and `erase`, and each of those acts
//! plans its steps for `Reviewer::perform`, which signs and records them.

pub(super) mod amend;
pub(super) mod erase;
pub(super) mod propose;
pub(super) mod retire;
pub(super) mod review;
pub(super) mod reviewer;
pub(super) mod wording;

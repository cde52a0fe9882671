//! The binary, run as a user runs it. One test crate, so that it is linked once.

#[cfg(unix)]
mod amend;
#[cfg(unix)]
mod approval;
mod arguments;
mod boundary;
mod branches;
mod browser;
mod calls;
mod claims;
mod context;
mod damage;
mod delivery;
mod delivery_files;
mod erase;
#[cfg(unix)]
mod everyday;
#[cfg(unix)]
mod faults;
mod finding;
mod first_day;
mod git;
mod git_bookmarks;
#[cfg(unix)]
mod git_setups;
mod hosts;
mod import;
mod layers;
mod leak;
mod ledger_file;
#[cfg(unix)]
mod limits;
mod manual;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(unix)]
mod own_files;
mod pages;
#[cfg(unix)]
mod project;
mod projection;
mod projects;
mod properties;
mod prov;
#[cfg(unix)]
mod quotes;
mod readers;
mod refusals;
mod released;
#[cfg(all(unix, feature = "ui"))]
mod review_page;
mod schema;
mod schema_dialects;
mod schema_properties;
mod schema_review;
mod secrets;
mod stores;
mod support;
#[cfg(unix)]
mod sync;
#[cfg(unix)]
mod team;
mod verbatim;
mod verification;
#[cfg(unix)]
mod versions;

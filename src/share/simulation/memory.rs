//! A team's ref that lies in memory, and that anyone can tamper with.

use std::collections::HashMap;

use super::super::item::path_of;
use super::super::remote::TeamRef;
use crate::base::canonical::Digest;
use crate::base::git::{Files, Tip, TreeDiff, TreeEdit, blob_id};
use crate::base::problem::{Code, Problem, Result};

#[derive(Default)]
pub(super) struct MemoryRef {
    pub(super) tip: Option<Tip>,
    /// Every commit that it has been at, oldest first.
    pub(super) commits: Vec<(Tip, Files)>,
    /// Everything that was ever pushed.
    pub(super) blobs: HashMap<String, Vec<u8>>,
}

impl MemoryRef {
    pub(super) fn files(&self, tip: Option<&Tip>) -> Result<Files> {
        let Some(tip) = tip else { return Ok(Files::new()) };
        let commit = self.commits.iter().find(|(known, _)| known == tip);
        commit.map(|(_, files)| files.clone()).ok_or_else(|| Problem::new(Code::Git, "no such commit"))
    }

    pub(super) fn tamper(&mut self, added: &[Vec<u8>], removed: Option<&str>) {
        let paths: Vec<_> = added.iter().map(|json| path_of(json)).collect();
        let added = paths.iter().map(String::as_str).zip(added.iter().map(Vec::as_slice)).collect();
        let edit = TreeEdit { message: "", added, removed: Vec::from_iter(removed), keeps_history: true };
        self.push(self.tip.clone().as_ref(), &edit).unwrap();
    }
}

impl TeamRef for MemoryRef {
    fn fetch(&mut self) -> Result<Option<Tip>> {
        Ok(self.tip.clone())
    }

    fn changes(&self, from: Option<&Tip>, to: Option<&Tip>) -> Result<TreeDiff> {
        Ok(TreeDiff::between(self.files(from)?, self.files(to)?))
    }

    fn read(&self, objects: &[&str], visit: &mut dyn FnMut(&str, Option<&[u8]>)) -> Result<()> {
        for object in objects {
            visit(object, Some(&self.blobs[*object]));
        }
        Ok(())
    }

    fn has_in_history(&self, _: &Tip, _: &Tip) -> bool {
        unreachable!("this ref refuses no forced push")
    }

    fn push(&mut self, tip: Option<&Tip>, edit: &TreeEdit<'_>) -> Result<Tip> {
        assert_eq!(tip, self.tip.as_ref());
        let mut files = self.files(tip)?;
        files.retain(|path, _| !edit.removed.contains(&path.as_str()));
        for (path, content) in &edit.added {
            files.insert((*path).into(), blob_id(content, ""));
            self.blobs.insert(blob_id(content, ""), content.to_vec());
        }
        let object = hex::encode(Digest::of(&files).0);
        let tip = Tip { tree: Some(object.clone()), object };
        self.commits.push((tip.clone(), files));
        Ok(self.tip.insert(tip).clone())
    }
}

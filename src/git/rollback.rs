//! Undoing the writes of a fast-forward that failed or was killed before it updated the index.

use std::collections::HashMap;

use super::{Checkout, FileChange, FileKind, Oid, TreeEntry, command::join_with_nul};
use crate::util::{IoContext, Result, fs};

impl Checkout {
    /// Restores the indexed version of each file of `changes` that is missing, or has all or a prefix of its new
    /// content. Git would refuse to overwrite those files. Any other content is the user's, and stays.
    pub fn roll_back_partial_update(&self, changes: &[FileChange]) -> Result<()> {
        // The lock fails while the git process of a killed merge is still writing.
        self.with_index_lock(|_| {
            let index = self.read_checked_out_entries()?;
            let is_pending = |change: &&FileChange| index.get(&change.path) != change.new.as_ref();
            let changes: Vec<_> = changes.iter().filter(is_pending).collect();
            let file_ids = self.hash_regular_files(&changes)?;
            for change in &changes {
                let Some(new) = change.new else { continue };
                let is_written = match file_ids.get(&change.path) {
                    Some(id) if *id == new.id => true,
                    Some(id) if index.get(&change.path).is_some_and(|entry| entry.id == *id) => false,
                    Some(_) => new.kind.is_regular_file() && self.is_truncated_copy(&change.path, new.id)?,
                    None => new.kind == FileKind::Symlink && self.is_link_to_blob(&change.path, new.id)?,
                };
                if is_written {
                    fs::remove_file_and_empty_parents(&self.root, &change.path)?;
                }
            }
            let paths = changes.iter().map(|change| &change.path);
            let missing_paths =
                paths.filter(|path| index.contains_key(*path) && self.root.join(path).symlink_metadata().is_err());
            self.git(["checkout-index", "-z", "--stdin"]).stdin(join_with_nul(missing_paths)).run()
        })
    }

    /// Reads the index entries that are merged and are not excluded by a sparse checkout.
    fn read_checked_out_entries(&self) -> Result<HashMap<String, TreeEntry>> {
        let mut entries = HashMap::new();
        for record in self.git(["ls-files", "-z", "-t", "--stage"]).read_fields()? {
            let Some((fields, path)) = record.split_once('\t') else { continue };
            let ["H", mode, id, "0"] = fields.split(' ').collect::<Vec<_>>()[..] else { continue };
            let kind = match mode {
                "100755" => FileKind::Executable,
                "120000" => FileKind::Symlink,
                "160000" => FileKind::Submodule,
                _ => FileKind::File,
            };
            entries.insert(path.into(), TreeEntry { kind, id: id.parse()? });
        }
        Ok(entries)
    }

    /// Computes the blob id of each working copy of `changes` that is a regular file.
    fn hash_regular_files(&self, changes: &[&FileChange]) -> Result<HashMap<String, Oid>> {
        let is_file = |path: &String| self.root.join(path).symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        let mut paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        paths.retain(|path| !path.contains('\n') && is_file(path));
        let input: String = paths.iter().map(|path| format!("./{path}\n")).collect();
        let ids = self.git(["hash-object", "--stdin-paths"]).stdin(input).read_text()?;
        paths.into_iter().zip(ids.lines()).map(|(path, id)| Ok((path, id.parse()?))).collect()
    }

    fn is_truncated_copy(&self, path: &str, blob: Oid) -> Result<bool> {
        let cat_file = self.git(["cat-file", "--filters", &format!("--path={path}"), &blob.to_string()]);
        let file = self.root.join(path);
        Ok(cat_file.read_bytes()?.starts_with(&std::fs::read(&file).with_path_context("read", &file)?))
    }

    fn is_link_to_blob(&self, path: &str, blob: Oid) -> Result<bool> {
        let link = self.root.join(path);
        if !link.is_symlink() {
            return Ok(false);
        }
        let destination = link.read_link().with_path_context("read", &link)?;
        Ok(self.git(["cat-file", "blob", &blob.to_string()]).read_bytes()?
            == destination.as_os_str().as_encoded_bytes())
    }
}

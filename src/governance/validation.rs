//! Checks the doctrine, the charter and the activation lists.

use std::collections::HashSet;

use super::{
    DoctrineCatalog, DoctrineKind, charter::Charter, document::build_doctrine_diagnostic, files::LayeredFiles,
};
use crate::{project::Project, util::Diagnostic};

/// Checks the working files of the current checkout.
pub fn check_doctrine(project: &Project) -> Vec<Diagnostic> {
    match project.current_source() {
        Ok(source) => DoctrineCatalog::from_files(project, LayeredFiles::from_source(source)).collect_diagnostics(),
        Err(error) => vec![error.into()],
    }
}

impl DoctrineCatalog<'_> {
    /// Returns every diagnostic, including those of inactive items.
    pub fn collect_diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.load_diagnostics.clone();
        diagnostics.extend(Charter::find(&self.files).err().map(Diagnostic::from));
        for item in self.items() {
            for link in &item.links {
                if !link.is_inheritance() && self.find_item(&link.target).is_none() {
                    diagnostics.push(link.build_missing_target_diagnostic());
                }
            }
            diagnostics.extend(item.guide.as_ref().and_then(|guide| self.read_guide(guide).err()));
            diagnostics.extend(self.resolve_lineage(item).err());
        }
        // Spec Kitty's lists name items of its own library, which may be absent, so only a likely typo is reported.
        for kind in DoctrineKind::iter() {
            for (id, location) in self.list_unresolved_ids(kind) {
                if !id.ends_with(char::is_numeric)
                    && let Some(suggestion) = self.find_similar_id(kind, id)
                {
                    let hint = format!("Did you mean {suggestion}?");
                    diagnostics.push(build_doctrine_diagnostic(location, format!("unknown {kind} {id}"), hint));
                }
            }
        }
        let mut seen_messages = HashSet::new();
        diagnostics.retain(|diagnostic| seen_messages.insert(diagnostic.message.clone()));
        diagnostics
    }
}

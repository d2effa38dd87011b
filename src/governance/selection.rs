//! Selects the items that apply to an action, by traversing their links.

use std::collections::BTreeSet;

use super::{
    Action, DoctrineCatalog, DoctrineKind, DoctrineRef,
    item::{DoctrineItem, Link},
};
use crate::util::text;

/// A set of items in breadth-first order of their links.
#[derive(Default)]
pub(super) struct ItemSelection<'a> {
    pub items: Vec<&'a DoctrineItem>,
    /// The number of leading `items` that apply directly or are required. The others are suggestions.
    pub applicable_count: usize,
    /// The link targets that match no item.
    pub unresolved: BTreeSet<DoctrineRef>,
    visited: BTreeSet<&'a DoctrineRef>,
}

impl<'a> ItemSelection<'a> {
    fn add_item(&mut self, item: &'a DoctrineItem) {
        if self.visited.insert(&item.reference) {
            self.items.push(item);
        }
    }

    /// Adds the targets of `links` and, transitively, the requirements of every selected item, if they pass `filter`.
    ///
    /// The requirements of a selected profile are not followed: they apply only to an agent that uses it.
    pub fn follow_links<'l>(
        &mut self,
        catalog: &'a DoctrineCatalog<'_>,
        links: impl Iterator<Item = &'l Link>,
        filter: impl Fn(&DoctrineItem) -> bool,
    ) {
        self.add_targets(catalog, links, &filter);
        let mut index = 0;
        while let Some(&item) = self.items.get(index) {
            if item.kind() != DoctrineKind::AgentProfile {
                self.add_targets(catalog, item.links.iter().filter(|link| link.is_requirement()), &filter);
            }
            index += 1;
        }
    }

    fn add_targets<'l>(
        &mut self,
        catalog: &'a DoctrineCatalog<'_>,
        links: impl Iterator<Item = &'l Link>,
        filter: impl Fn(&DoctrineItem) -> bool,
    ) {
        for link in links.filter(|link| !link.is_inheritance()) {
            match catalog.find_item(&link.target) {
                Some(item) if filter(item) => self.add_item(item),
                Some(_) => {}
                None => {
                    self.unresolved.insert(link.target.clone());
                }
            }
        }
    }
}

impl DoctrineCatalog<'_> {
    /// Selects the active items for `actions`, `profile` and `role`.
    pub(super) fn select_items(
        &self,
        actions: &[Action],
        profile: Option<&DoctrineItem>,
        role: Option<&str>,
    ) -> ItemSelection<'_> {
        let mut roles: Vec<_> =
            actions.iter().map(|action| action.default_role()).chain(role).map(text::normalize_keyword).collect();
        if let Some(profile) = profile {
            roles.extend(profile.roles());
            roles.push(text::normalize_keyword(profile.id()));
        }

        // An item that a directive or profile links to is selected through that link, and not by default.
        let mut linked_items = ItemSelection::default();
        let roots = self.items_of_kind(DoctrineKind::Directive).chain(self.items_of_kind(DoctrineKind::AgentProfile));
        linked_items.follow_links(self, roots.flat_map(|item| &item.links), |_| true);

        let mut selection = ItemSelection::default();
        for item in self.items().filter(|item| item.kind() != DoctrineKind::AgentProfile) {
            let item_roles = item.roles();
            let is_standalone = item.kind() == DoctrineKind::Directive
                || item.is_required()
                || !linked_items.visited.contains(&item.reference);
            let matches_action = if item.actions.is_empty() {
                (item.applies_by_default && is_standalone) || !item_roles.is_empty()
            } else {
                item.actions.iter().any(|action| actions.contains(action))
            };
            let matches_role = item_roles.is_empty() || item_roles.iter().any(|role| roles.contains(role));
            if matches_action && matches_role && self.is_active(item) {
                selection.add_item(item);
            }
        }

        let is_active = |item: &DoctrineItem| self.is_active(item);
        let profile_links = profile.map_or_default(|profile| &profile.links[..]);
        selection.follow_links(self, profile_links.iter().filter(|link| link.is_requirement()), is_active);
        let applicable_items = selection.items.clone();
        selection.applicable_count = applicable_items.len();
        // Suggestions are followed to depth one: their transitive closure would be most of a large library.
        let rules = applicable_items.iter().filter(|item| item.kind() != DoctrineKind::AgentProfile);
        selection.follow_links(self, profile_links.iter().chain(rules.flat_map(|item| &item.links)), is_active);
        selection
    }
}

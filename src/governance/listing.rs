//! Lists the items of the catalog with their activation state.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ActivationMode, DoctrineCatalog, DoctrineKind, DoctrineLayer, item::DoctrineItem};

/// The items of one kind.
#[derive(Debug, Serialize, JsonSchema)]
pub struct KindListing {
    /// The doctrine kind.
    pub kind: DoctrineKind,
    /// Which items are active.
    pub activation: ActivationMode,
    /// Every item of the kind, active or not.
    pub items: Vec<ItemSummary>,
    /// The ids in the activation list that match no item.
    pub unresolved: Vec<String>,
}

/// An item in a listing.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ItemSummary {
    /// The item's id.
    pub id: String,
    /// The item's title or name.
    pub title: String,
    /// The last layer that defines the item.
    pub layer: DoctrineLayer,
    /// Whether the item is active.
    #[serde(rename = "active")]
    pub is_active: bool,
}

impl DoctrineCatalog<'_> {
    /// Lists the items of `kind_filter`, or of every kind.
    pub fn list_items(&self, kind_filter: Option<DoctrineKind>) -> Vec<KindListing> {
        let summarize_item = |item: &DoctrineItem| ItemSummary {
            id: item.id().into(),
            title: item.title(),
            layer: item.layer,
            is_active: self.is_active(item),
        };
        DoctrineKind::iter()
            .filter(|kind| kind_filter.is_none_or(|requested| requested == *kind))
            .map(|kind| KindListing {
                kind,
                activation: self.config.get_activation_mode(kind),
                items: self.items_of_kind(kind).map(summarize_item).collect(),
                unresolved: self.list_unresolved_ids(kind).map(|(id, _)| id.into()).collect(),
            })
            .collect()
    }
}

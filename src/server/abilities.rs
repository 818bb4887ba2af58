//! The client capabilities that change what the server does.

use crate::protocol::{
    Revision,
    classify::{Capability, Raw},
    meta,
};

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub forms: bool,
    pub urls: bool,
    pub sampling: bool,
    pub roots: bool,
    pub tasks: bool,
    pub apps: bool,
}

impl Abilities {
    /// What `capabilities` declares, less what `revision` does not have.
    pub fn read(capabilities: Raw<'_>, revision: Revision) -> Self {
        let has = |capability: Capability| capability.is_declared(capabilities);
        let app_types = || -> Option<Vec<String>> {
            let types =
                capabilities.get("extensions")?.get(meta::APPS_EXTENSION)?.get("mimeTypes")?;
            serde_json::from_str(types.text()).ok()
        };
        Self {
            forms: revision >= Revision::V2025_06_18 && has(Capability::FormElicitation),
            urls: revision >= Revision::V2025_11_25 && has(Capability::UrlElicitation),
            sampling: has(Capability::Sampling),
            roots: has(Capability::Roots),
            tasks: revision.is_modern() && has(Capability::Extension(meta::TASKS_EXTENSION.into())),
            apps: app_types()
                .is_some_and(|types| types.iter().any(|name| name == meta::APP_MIME_TYPE)),
        }
    }
}

//! Builds the header of a session's requests, and keeps it the same for as long as it can, for the provider's prompt cache.

use std::sync::Arc;

use parking_lot::Mutex;
use weft_contracts::agent::AgentRef;
use weft_contracts::prompt::{COMPOSE, Offer};
use weft_protocol::request::{Failure, RequestHeader};

use super::agents::Services;

#[derive(Default)]
pub(super) struct Composer(Mutex<Option<Composed>>);

struct Composed {
    /// Of the tool and section registries.
    versions: (u64, u64),
    header: Arc<RequestHeader>,
}

impl Composer {
    pub fn forget(&self) {
        *self.0.lock() = None;
    }

    pub async fn header(&self, agent: AgentRef, services: &Services) -> Result<Arc<RequestHeader>, Failure> {
        let settings = agent.settings();
        let route = services.llm.route(settings.model.as_deref(), settings.effort.as_deref())?;
        let versions = (services.tools.version(), services.sections.version());
        if let Some(last) = self.0.lock().as_ref().filter(|last| last.versions == versions && last.header.route == route) {
            return Ok(last.header.clone());
        }

        let scope = agent.ctx().scope();
        let mut sections = services.sections.list(scope);
        sections.sort_by_key(|(_, section)| section.rank);
        let sections = sections.into_iter().map(|(_, section)| section.text.clone()).collect();
        let tools = services.tools.list(scope).into_iter().map(|(_, tool)| tool);
        let tools = tools.filter(|tool| tool.is_available(&agent, &route)).collect();
        let offer = COMPOSE.run(agent.ctx(), Offer { agent: agent.clone(), route, sections, tools }, std::future::ready).await;

        let tools = offer.tools.iter().map(|tool| tool.spec().clone()).collect();
        let mut fresh = RequestHeader { route: offer.route, system: offer.sections.join("\n\n"), tools };
        // As the log would, which must hold what is sent.
        services.secrets.redact(&mut fresh.system);
        let logged = agent.surface().header().filter(|logged| ***logged == fresh).cloned();
        let header = logged.unwrap_or_else(|| Arc::new(fresh));
        *self.0.lock() = Some(Composed { versions, header: header.clone() });
        Ok(header)
    }
}

//! Starting points for the common services. Their models are fetched, never listed here, so nothing goes stale.

struct Service {
    key_variable: Option<&'static str>,
}

const SERVICES: [Service; 1] = [Service { key_variable: Some("OPENAI_API_KEY") }];

pub fn key_variables<'a>() -> impl Iterator<Item = &'a str> {
    SERVICES.iter().filter_map(|service| service.key_variable)
}

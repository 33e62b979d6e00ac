use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};

use ts_rs::{Config, TS, TypeVisitor};

use crate::Command;

/// Gathers the declaration of each type that a command or a push can reach.
pub(crate) struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    types: BTreeMap<String, String>,
    commands: BTreeMap<&'static str, String>,
}

impl Declarations {
    pub(crate) fn new() -> Self {
        let config = Config::new().with_large_int("number");
        Self { config, seen: HashSet::new(), types: BTreeMap::new(), commands: BTreeMap::new() }
    }

    pub(crate) fn add<T: TS + 'static>(&mut self) {
        self.visit::<T>();
    }

    pub(crate) fn command<C: Command>(&mut self) {
        self.add::<C>();
        self.add::<C::Reply>();
        let (args, reply) = (C::name(&self.config), C::Reply::name(&self.config));
        let earlier = self.commands.insert(C::NAME, format!("  '{}': {{ args: {args}; reply: {reply} }}\n", C::NAME));
        assert!(earlier.is_none(), "two commands are named {}", C::NAME);
    }

    pub(crate) fn finish(self) -> String {
        let types: String = self.types.into_values().collect();
        let commands: String = self.commands.into_values().collect();
        // Rust's aliases leave no trace in the types, so they are named again here.
        let aliases = "export type SessionId = string\nexport type Seq = number\nexport type Millis = number\n";
        format!("// Generated from the protocol crate.\n\n{aliases}\n{types}export interface Commands {{\n{commands}}}\n")
    }
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if !self.seen.insert(TypeId::of::<T>()) {
            return;
        }
        if T::output_path().is_some() {
            let name = T::ident(&self.config);
            let declaration = format!("{}export {}\n\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            let earlier = self.types.insert(name.clone(), declaration.clone());
            assert!(earlier.is_none_or(|earlier| earlier == declaration), "two types are named {name}");
        }
        T::visit_dependencies(self);
        T::visit_generics(self);
    }
}

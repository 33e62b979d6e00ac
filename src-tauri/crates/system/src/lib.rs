use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    vec![]
}

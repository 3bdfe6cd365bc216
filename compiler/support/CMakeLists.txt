find_package(fmt REQUIRED)
ingot_component(support fmt::fmt)

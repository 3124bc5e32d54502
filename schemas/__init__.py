"""The spec, and all that derives from it: rules, parsing, validation and drafting."""

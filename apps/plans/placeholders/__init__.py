"""Values that a plan lacks, written as {{PLACEHOLDER_name}}, and how a person supplies them."""

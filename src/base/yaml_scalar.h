// yaml_scalar.h: what a scalar without quotes means in YAML 1.1, as PyYAML reads it.
#pragma once

#include "base/yaml_tree.h"

// Sets the node's kind and number from its text.
void yaml_interpret(struct yaml_node *scalar);
// Writes a scalar that reads back as this text, which is valid UTF-8.
void yaml_write_text(struct buffer *out, const char *text);

// serial_port.h: sets a serial port to pass bytes as they are, and puts it back afterwards.
#pragma once

#include "base/base.h"

struct port_settings;

// A `baud` of 0 keeps the port's speed. Gives the settings that it had; or NULL, with errno.
struct port_settings *port_make_raw(int fd, uint32_t baud);
// Frees the settings, which may be NULL.
void port_restore(int fd, struct port_settings *settings);

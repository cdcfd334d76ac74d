// functions.h: the span of a function that has yet to be named. Its category is this, its name is
// `BASENAME+0xADDRESS`, and its site is the file `PATH@BUILDID` at line 0. Every format keeps
// those. A log that has only the address of its call has such a site too, in any category, and
// CALL_PREFIX before such a name.
#pragma once

#define FUNCTION_CATEGORY "function"
#define CALL_PREFIX "call at "

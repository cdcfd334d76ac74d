// functions.h: the span of a function that has yet to be named. Its category is this, its name is
// `BASENAME+0xADDRESS`, and its site is the file `PATH@BUILDID` at line 0. Every format keeps
// those.
#pragma once

#define FUNCTION_CATEGORY "function"

#pragma once

// The version is semantic: within one major version, programs and files keep working.
// The build reads it from here.
#define WEFT_VERSION_MAJOR 1
#define WEFT_VERSION_MINOR 0
#define WEFT_VERSION_PATCH 0

#define WEFT_QUOTE_VERSION_(major, minor, patch) #major "." #minor "." #patch
#define WEFT_EXPAND_VERSION_(major, minor, patch) WEFT_QUOTE_VERSION_(major, minor, patch)
// Such as "1.2.3".
#define WEFT_VERSION \
  WEFT_EXPAND_VERSION_(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH)

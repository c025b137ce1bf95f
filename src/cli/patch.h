// --patch
#pragma once

#include "cli/session.h"

namespace gridlock::cli {

// Makes the report's fixes in a copy of the sources, and writes the difference if that copy checks
// clean. Otherwise it says why not. The user's own files are only read.
void write_patch(const Session& session, const Checked& checked);

}  // namespace gridlock::cli

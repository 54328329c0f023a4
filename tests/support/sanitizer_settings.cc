// The sanitizers' runtimes call these by name.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

// Libraries that were built without it synchronise in ways that it cannot see.
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// The sanitizers' runtimes call these by name.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)

// OpenMP's runtime loses some of its own records when a team grows.
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp.so"; }
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }

// Libraries that were built without it synchronise in ways that it cannot see.
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

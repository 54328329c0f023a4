#include "network/entries.h"

extern "C" [[gnu::visibility("default")]] const weft::Network weft_network{
    weft::open_switchboard, weft::connect_gloo, weft::issue_credentials, weft::vet_credentials};

# `cpack` makes a .deb and a tarball of what `cmake --install` installs.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The weft authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)

# The static library needs the development packages, which bring the shared libraries.
file(STRINGS third_party/debian-packages.txt lines REGEX ^build:)
string(REGEX MATCHALL "[^ ;]+-dev" packages "${lines}")
if(NOT WEFT_DISTRIBUTED)
  list(FILTER packages EXCLUDE REGEX "gloo|grpc|ssl")
endif()
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)

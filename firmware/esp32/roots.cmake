# Puts GlobalSign Root CA where sdkconfig.defaults adds it to the bundle. It cross-signs many chains behind Cloudflare,
# and ESP-IDF 6.0.2 has it in none of its lists.
set(GLOBALSIGN_ROOT /usr/share/ca-certificates/mozilla/GlobalSign_Root_CA.crt CACHE FILEPATH "GlobalSign Root CA, as PEM")
set(advice "Give idf.py -DGLOBALSIGN_ROOT=FILE, with GlobalSign's root R1 as PEM.")
if(NOT EXISTS "${GLOBALSIGN_ROOT}")
  message(FATAL_ERROR "There is no ${GLOBALSIGN_ROOT}. ${advice}")
endif()

# Every board will trust what is in this file, so only the known certificate passes, however its lines are laid out.
file(READ "${GLOBALSIGN_ROOT}" pem)
string(REGEX MATCH "-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----" block "${pem}")
string(REGEX REPLACE "[ \t\r\n]" "" base64 "${CMAKE_MATCH_1}")
string(SHA256 hash "${base64}")
if(NOT hash STREQUAL "8925b297101c645719a34c9820ed87250c98dd80011acf4e2dea3986d0be21b5")
  message(FATAL_ERROR "${GLOBALSIGN_ROOT} is not GlobalSign Root CA. ${advice}")
endif()

string(REGEX REPLACE "[ \t\r]*\n" "\n" block "${block}")
file(CONFIGURE OUTPUT "${CMAKE_CURRENT_LIST_DIR}/build-roots/globalsign.pem" CONTENT "${block}\n" NEWLINE_STYLE UNIX)

get_filename_component(firmware "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)

if(CONFIG_AC_BOARD_TOUCH)
  set(board touch)
else()
  set(board epaper)
endif()

file(GLOB core LIST_DIRECTORIES true "${firmware}/core/*")
list(FILTER core EXCLUDE REGEX "/(include|layers)$")

idf_component_register(
  SRC_DIRS . ${board} ${core} "${firmware}/common"
  PRIV_INCLUDE_DIRS . "${firmware}/core" "${firmware}/core/include"
  PRIV_REQUIRES app_update esp_app_format esp_driver_gpio esp_driver_i2c esp_driver_i2s esp_driver_spi esp_event esp_http_client
                esp_http_server esp_lcd esp_netif esp_partition esp_psram esp_timer esp_wifi mbedtls nvs_flash)

# The component links Nayuki's qrcodegen, but exports only its own wrapper.
idf_component_get_property(qrcode espressif__qrcode COMPONENT_DIR)
target_include_directories(${COMPONENT_LIB} PRIVATE "${qrcode}")

set(UNIFONT /usr/share/unifont/unifont.hex CACHE FILEPATH "GNU Unifont's unifont.hex")
if(NOT EXISTS "${UNIFONT}")
  message(FATAL_ERROR "There is no ${UNIFONT}. Install the package unifont, or give idf.py -DUNIFONT=FILE.")
endif()
set(glyphs "${CMAKE_CURRENT_BINARY_DIR}/glyphs.c")
add_custom_command(
  OUTPUT "${glyphs}"
  COMMAND awk -f "${firmware}/core/display/font.awk" "${UNIFONT}" > "${glyphs}"
  DEPENDS "${firmware}/core/display/font.awk" "${UNIFONT}"
  VERBATIM)
target_sources(${COMPONENT_LIB} PRIVATE "${glyphs}")

dependencies:
  idf: "^6.0.2"
  espressif/cjson: "==1.7.19"
  espressif/libsodium: "==1.0.22"
  # We use a header that it does not export.
  espressif/qrcode: "==0.2.0"
  espressif/esp_websocket_client: "==1.8.0"
  # For the touch board.
  espressif/esp_lcd_ili9341: "==2.0.2"
  espressif/esp_lcd_touch_ft5x06: "==1.1.0"
  espressif/esp_codec_dev: "==1.6.2"

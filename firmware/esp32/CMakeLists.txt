cmake_minimum_required(VERSION 3.22)

# The gateway offers updates by this version, so a change to it must reach the image.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../VERSION" PROJECT_VER LIMIT_COUNT 1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/../VERSION")

include("${CMAKE_CURRENT_LIST_DIR}/roots.cmake")
include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(controller)

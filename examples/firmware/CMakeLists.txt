# Firmware for a Cortex-M4: one program that runs a model, and whet's worker for the same board.
# docs/microcontrollers.md has the commands.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/cortex-m4.cmake)
project(firmware C)

find_package(whet REQUIRED)
set(MODEL ../kws.json CACHE STRING "A .tflite file, or any other model with one int8 output")
set(LOG "" CACHE FILEPATH "A tuning log; without one, the model gets default schedules")

add_compile_options(-Os -Wall -Wextra -Werror -ffunction-sections -fdata-sections)
add_link_options(-nostdlib -T${CMAKE_CURRENT_SOURCE_DIR}/board.ld
                 -Wl,--gc-sections,--fatal-warnings)

whet_compile_model(model MODEL ${MODEL} LOGS ${LOG} TARGET cortex-m4 RUNNER emulate)
add_executable(classify classify.c board.c)
target_link_libraries(classify PRIVATE model gcc)

add_executable(worker worker.c board.c ${WHET_FIRMWARE_SOURCES})
target_include_directories(worker PRIVATE ${WHET_FIRMWARE_DIR})
target_link_libraries(worker PRIVATE gcc)

find_package(nlohmann_json 3.9 REQUIRED)
whet_layer(frontend LAYERS graph PRIVATE nlohmann_json::nlohmann_json)

# Only FlatBuffers' headers are needed, and its CMake package's name differs between distributions.
find_program(WHET_FLATC flatc REQUIRED)
find_path(WHET_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/tflite/schema.fbs)
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/schema_generated.h
  COMMAND ${WHET_FLATC} --cpp --scoped-enums -o ${generated} ${schema}
  DEPENDS ${schema})
target_sources(whet_frontend PRIVATE ${generated}/schema_generated.h)
add_library(whet_tflite_schema INTERFACE)
target_include_directories(whet_tflite_schema SYSTEM
                           INTERFACE ${generated} ${WHET_FLATBUFFERS_INCLUDE})
# Otherwise its parsing of numbers, which whet never calls, would need its library.
target_compile_definitions(whet_tflite_schema INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(whet_frontend PRIVATE whet_tflite_schema)

# Only ONNX's protobuf: its checker and shape inference stop at the opset of the distribution's day.
find_package(Protobuf REQUIRED GLOBAL)
find_package(ONNX REQUIRED CONFIG GLOBAL)
target_link_libraries(whet_frontend PRIVATE onnx_proto)

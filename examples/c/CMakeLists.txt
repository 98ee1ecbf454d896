cmake_minimum_required(VERSION 3.20)
project(classify C)

find_package(whet REQUIRED)

set(KWS_LOG "" CACHE FILEPATH "A tuning log; without one, the model gets default schedules")
whet_compile_model(kws MODEL ../kws.json LOGS ${KWS_LOG})

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE kws)

whet_compile_model(stream MODEL stream.json STATES past=present)

add_executable(echo_stream stream.c)
target_link_libraries(echo_stream PRIVATE stream)

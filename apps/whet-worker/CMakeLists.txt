# The worker links none of whet's libraries, so that one compiler command can cross-build it.
find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(whet-worker ${sources})
target_include_directories(whet-worker PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(whet-worker PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

find_package(TBB REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
whet_layer(search LAYERS plan codegen database measure PRIVATE TBB::tbb ${XGBOOST_LIBRARY})

// Those values of whet::Status that routines return. routines.cpp holds the two to each other.
#pragma once

enum {
  StatusDone = 0,
  StatusNoGpu = 3,
  StatusGpuFailure = 4,
  StatusMisaligned = 5,
};

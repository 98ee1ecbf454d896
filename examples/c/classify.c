/* Runs the keyword spotter on a file of raw int8 features, and prints each class's probability. */
#include <stdio.h>

#include "kws.h"

static _Alignas(64) unsigned char workspace[KWS_WORKSPACE_BYTES];

int main(int argc, char** argv) {
  KWS_INPUT_0_TYPE features[KWS_INPUT_0_ELEMENTS];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL || fread(features, sizeof features, 1, file) != 1) {
    fprintf(stderr, "usage: classify FILE, where the file has %d bytes\n", KWS_INPUT_0_BYTES);
    return 2;
  }
  fclose(file);

  KWS_OUTPUT_0_TYPE scores[KWS_OUTPUT_0_ELEMENTS];
  const void* inputs[] = {features};
  void* outputs[] = {scores};
  const int status = kws_run(inputs, outputs, workspace);
  if (status != 0) {
    fprintf(stderr, "the model failed with status %d\n", status);
    return 1;
  }
  for (int i = 0; i < KWS_OUTPUT_0_ELEMENTS; ++i) {
    printf("%d %.4f\n", i, KWS_OUTPUT_0_SCALE * (scores[i] - KWS_OUTPUT_0_ZERO_POINT));
  }
  return 0;
}

/* `lines COUNT` prints so many lines of 100 bytes. `lines` reads them, from any number of printers,
   and tells how many came whole and how many did not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { width = 100, letters = 26 };

/* Each line has another letter, so two halves make a whole one only by rare chance. */
static void make_line(char* line, int letter) {
  line[0] = '<';
  memset(line + 1, 'a' + letter, width - 3);
  line[width - 2] = '>';
  line[width - 1] = '\n';
}

static void check(void) {
  static char block[1 << 20];
  char wanted[letters][width];
  long whole = 0;
  long damaged = 0;
  size_t held = 0;
  for (int letter = 0; letter < letters; ++letter) make_line(wanted[letter], letter);
  for (ssize_t count = 0; (count = read(0, block + held, sizeof block - held)) > 0;) {
    const char* start = block;
    const char* const end = block + held + count;
    for (const char* last = NULL; (last = memchr(start, '\n', end - start)); start = last + 1) {
      const int letter = last - start == width - 1 ? start[1] - 'a' : -1;
      const int is_whole =
          letter >= 0 && letter < letters && memcmp(start, wanted[letter], width) == 0;
      whole += is_whole;
      damaged += !is_whole;
    }
    held = end - start;
    memmove(block, start, held);
  }
  printf("%ld %ld\n", whole, damaged + (held != 0));
}

int main(int argc, char** argv) {
  char line[width];
  if (argc < 2) check();
  for (long left = argc < 2 ? 0 : atol(argv[1]); left > 0; --left) {
    make_line(line, (int)(left % letters));
    fwrite(line, 1, width, stdout);
  }
  return 0;
}

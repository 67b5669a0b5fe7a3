hello: hello.o

hello.o: examples/hello.c
	$(CC) -O2 -c $< -o $@

# Passes while the code is that of the first build.
check: first.o
	cmp first.o hello.o

first.o:
	passmgr replay logs/hello-*.pmlog -o $@

using System.Runtime.CompilerServices;

class Work {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long inner(long x) {
        for (long i = 0; i < 200000000; i++) x = x * 31 ^ i;
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long outer() { return inner(1) + 1; }

    static void Main() { System.Console.WriteLine(outer()); }
}

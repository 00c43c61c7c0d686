// Spends some time in each kind of call, and testifies to its stacks: see tests/support/languages.py.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

public static class Witness
{
    public const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static long sum;

    [DllImport("libc")] static extern int gettid();

    static bool IsManaged(MethodBase method) => (method.Attributes & MethodAttributes.PinvokeImpl) == 0
        && (method.GetMethodImplementationFlags() & MethodImplAttributes.InternalCall) == 0;

    static string NameOf(Type type) => (type.IsNested ? NameOf(type.DeclaringType) + "."
        : type.Namespace == null ? "" : type.Namespace + ".") + type.Name;

    static string Describe(MethodBase method) => method.DeclaringType == null
        ? $"[\"{method.Name}\", null, 0, 0]"
        : $"[\"{NameOf(method.DeclaringType)}.{method.Name}\", \"{method.Module.ScopeName}\", 0, 0]";

    [MethodImpl(Apart)]
    public static int Spin(int rounds = 12000000)
    {
        long start = Stopwatch.GetTimestamp();
        for (int count = 0; count < rounds; count++)
            sum = sum * 31 + count;
        long end = Stopwatch.GetTimestamp();
        var stack = new StackTrace().GetFrames().Select(frame => frame.GetMethod())
            .Where(IsManaged).Select(Describe);
        Console.WriteLine($"{{\"tid\": {gettid()}, \"start\": {start}, \"end\": {end}, " +
                          $"\"stack\": [{string.Join(", ", stack)}]}}");
        return 0;
    }
}

namespace Shop
{
    struct Price : IComparable<Price>
    {
        public int CompareTo(Price other) => Witness.Spin() + 1;
    }

    class Order<T>
    {
        public Order() { Witness.Spin(); }
        public class Line { [MethodImpl(Witness.Apart)] public int Größe<U>() => Witness.Spin() + 1; }
    }

    interface ILink { int Pass(ILink next); }

    // Optimized, these keep no frame pointer. A call site that sees both goes through stubs.
    class Even : ILink { public int Pass(ILink next) => Chain.Leaf(next) + 1; }
    class Odd : ILink { public int Pass(ILink next) => Chain.Leaf(next) + 2; }

    static class Chain
    {
        public static ILink last;

        [MethodImpl(Witness.Apart)] public static int Leaf(ILink link) { last = link; return 1; }
        [MethodImpl(Witness.Apart)] static int Middle(ILink link) => link.Pass(link) + 1;

        [MethodImpl(Witness.Apart)]
        public static void Run()
        {
            ILink[] links = { new Even(), new Odd() };
            for (int count = 0; count < 20000000; count++)
                Middle(links[count % 2]);
        }
    }

    public static class Kinds
    {
        delegate int Comparer(IntPtr left, IntPtr right);
        [DllImport("libc")] static extern void qsort(byte[] items, long count, long size, Comparer by);

        static int Descend(int depth) => depth > 0 ? Descend(depth - 1) + 1 : Witness.Spin();
        static int Compare(IntPtr left, IntPtr right) => Witness.Spin();
        static IEnumerable<int> Numbers() { yield return Witness.Spin(); }
        static async Task Later() { await Task.Yield(); Witness.Spin(); }
        static void Finally() { try { Descend(0); } finally { Witness.Spin(); } }
        public static void FromBytes() { Witness.Spin(); }

        static unsafe void OnStack(int size)
        {
            byte* bytes = stackalloc byte[size];
            bytes[0] = (byte)Witness.Spin();
        }

        // It is freed soon, and the next takes its place.
        [MethodImpl(Witness.Apart)]
        static void RunMade(string name, int rounds)
        {
            var method = new DynamicMethod(name, typeof(int), null);
            var code = method.GetILGenerator();
            code.Emit(OpCodes.Ldc_I4, rounds);
            code.Emit(OpCodes.Call, typeof(Witness).GetMethod("Spin"));
            code.Emit(OpCodes.Neg);
            code.Emit(OpCodes.Ret);
            ((Func<int>)method.CreateDelegate(typeof(Func<int>)))();
        }

        static void Main(string[] arguments)
        {
            Witness.Spin();
            if (arguments.Contains("chain")) {
                Chain.Run();
                Thread.Sleep(200);
                return;
            }
            if (arguments.Contains("made")) {
                for (int number = 0; number < 100; number++) {
                    RunMade($"made_{number}", number % 25 == 0 ? 80000000 : 1000000);
                    for (int pass = 0; pass < 3; pass++) {
                        GC.Collect();
                        GC.WaitForPendingFinalizers();
                    }
                }
                return;
            }
            new Order<string>();
            new Order<int>.Line().Größe<long>();
            new List<Price> { new Price(), new Price() }.Sort();
            Array.Sort(new[] { "a", "b" }, (left, right) => Witness.Spin());
            Numbers().Select(number => Witness.Spin()).ToList();
            Descend(300);
            Later().Wait();
            Finally();
            OnStack(10000);
            qsort(new byte[2], 2, 1, Compare);
            Assembly.Load(File.ReadAllBytes(typeof(Kinds).Assembly.Location))
                .GetType("Shop.Kinds").GetMethod("FromBytes").Invoke(null, null);
            var thread = new Thread(() => Witness.Spin());
            thread.Start();
            thread.Join();
            Thread.Sleep(200); // What is read after a sample is gone with the process.
        }
    }
}

import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Serves Hive's metastore on loopback, which its own launcher cannot. The arguments are a port and
 * then settings, as KEY=VALUE.
 */
final class Metastore {
  public static void main(String[] args) throws Exception {
    var conf = new HiveConf();
    for (int i = 1; i < args.length; i++) {
      var setting = args[i].split("=", 2);
      conf.set(setting[0], setting[1]);
    }
    var handler = HiveMetaStore.newRetryingHMSHandler(new HiveMetaStore.HMSHandler("bench", conf, false), conf);
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    var server = new TThreadPoolServer.Args(socket)
        .minWorkerThreads(conf.getIntVar(HiveConf.ConfVars.METASTORESERVERMINTHREADS))
        .processor(new TSetIpAddressProcessor<>(handler));
    new TThreadPoolServer(server).serve();
  }
}

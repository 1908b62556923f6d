import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Serves Hive 2.3's metastore on loopback, from an in-memory Derby, with the warehouse given. Prints
 * its URI, and stops when standard input ends. Hive's own launcher listens on every interface.
 */
final class ReferenceMetastore {
  private ReferenceMetastore() {}

  public static void main(String[] args) throws Exception {
    var out = System.out;
    System.setOut(System.err); // Hive logs there, and nobody would drain the pipe
    var conf = new HiveConf();
    conf.set("hive.metastore.warehouse.dir", args[0]);
    conf.set("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true");
    conf.set("datanucleus.schema.autoCreateAll", "true");
    conf.set("datanucleus.connectionPoolingType", "DBCP");
    conf.set("hive.metastore.schema.verification", "false");
    conf.set("hive.metastore.integral.jdo.pushdown", "true");
    conf.set("hive.hmshandler.retry.attempts", "1");
    conf.set("hive.hmshandler.retry.interval", "0ms");
    conf.set("hive.metastore.aggregate.stats.cache.enabled", "false"); // it answers for other partitions
    TxnDbUtil.prepDb(conf);
    var handler = HiveMetaStore.newRetryingHMSHandler(new HiveMetaStore.HMSHandler("reference", conf, false), conf);
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", 0));
    var server = new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler)));
    var serving = new Thread(server::serve);
    serving.setDaemon(true);
    serving.start();
    out.println("thrift://127.0.0.1:" + socket.getServerSocket().getLocalPort());
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}

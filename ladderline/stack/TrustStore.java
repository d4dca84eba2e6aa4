import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;

/** Copies the authorities in a PEM file (first argument) to a Java trust store (second). */
class TrustStore {
    public static void main(String[] paths) throws Exception {
        // Unlike PKCS12, JKS gives up its certificates without a password.
        var store = KeyStore.getInstance("JKS");
        store.load(null, null);
        try (var pem = new FileInputStream(paths[0]); var output = new FileOutputStream(paths[1])) {
            for (var authority : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                store.setCertificateEntry("authority-" + store.size(), authority);
            }
            store.store(output, new char[0]);
        }
    }
}

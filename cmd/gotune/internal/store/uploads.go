package store

import "database/sql"

// An Upload records that an experiment belongs on a server, and whether that server is up to date.
type Upload struct {
	ID, Server string
	// Pending says that the server is not known to have the last revision.
	Pending bool
}

// QueueUpload records that the experiment is to be sent to server, even if that has had it.
func (s *Store) QueueUpload(id, server string) error {
	return s.write(func(tx *sql.Tx) error {
		// Replacing the row makes it the newest, which is what Uploads sorts by.
		_, err := tx.Exec(`INSERT OR REPLACE INTO deliveries
			SELECT id, ?2, min(e.revision - 1, coalesce(d.revision, 0))
			FROM experiments e LEFT JOIN deliveries d ON experiment = id AND server = ?2
			WHERE id = ?1`, id, server)
		return err
	})
}

// SetUploaded records that server has all of that revision of the experiment. The experiment then
// stops waiting for the servers that never had it whole, since those are most likely mistyped.
func (s *Store) SetUploaded(id, server string, revision int64) error {
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO deliveries SELECT id, ?2, ?3 FROM experiments WHERE id = ?1
			ON CONFLICT DO UPDATE SET revision = ?3`, id, server, revision)
		if err != nil {
			return err
		}
		_, err = tx.Exec(`DELETE FROM deliveries WHERE experiment = ? AND server != ? AND revision = 0`, id, server)
		return err
	})
}

// ForgetUpload records that the experiment does not belong on server.
func (s *Store) ForgetUpload(id, server string) error {
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM deliveries WHERE experiment = ? AND server = ?`, id, server)
		return err
	})
}

// Uploads returns all the uploads, the newest experiment's first. Of one experiment's servers, those
// that have had it come first, and then the one that was queued last.
func (s *Store) Uploads() (all []Upload, err error) {
	const query = `SELECT id, server, d.revision < e.revision
		FROM deliveries d JOIN experiments e ON id = experiment
		ORDER BY created DESC, d.revision = 0, d.rowid DESC`
	err = s.read(func(tx *sql.Tx) error {
		var u Upload
		return forEachRow(tx, query, nil, []any{&u.ID, &u.Server, &u.Pending}, func() error {
			all = append(all, u)
			return nil
		})
	})
	return all, err
}
